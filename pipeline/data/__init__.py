"""From a user's labelled images to arrays that are checked, split and ready to train on."""
