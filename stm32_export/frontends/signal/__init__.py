"""What sound and motion share: frames, the stream and the detector."""
