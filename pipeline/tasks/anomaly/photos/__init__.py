"""Unusual photos: how far each cell of a pretrained network's features is from what it usually is."""
