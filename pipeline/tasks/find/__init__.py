"""Finding and counting objects: a point for each, from a model that answers on a grid."""
