# Five kinds of flower at 128 pixels, within the flash and RAM of ST's FD-MobileNet.
#
#   make CONFIG=configs/flowers.yaml DATA=flower_photos RUN=runs/flowers
#
# The data is TensorFlow's flower_photos (CC BY 2.0), a folder for each class:
# https://storage.googleapis.com/download.tensorflow.org/example_images/flower_photos.tgz

model: {name: kiln16}
input: {size: [128, 128], resize: crop}
data: {val_fraction: 0.05}
augment:
  transforms:
    - Reframe: {zoom: [0.35, 1]}
    - HorizontalFlip
    - RandomRotate90: {p: 0.3}
    - RandomBrightnessContrast: {brightness_limit: 0.12, contrast_limit: 0.25, p: 0.8}
  start_strength: 1
  resolution: {sizes: [[64, 64], [64, 64], [96, 96]], full_size_from: 0.88}
  mixup: 0.1
train:
  epochs: 260
  batch_size: 64
  optimizer: {name: muon, learning_rate: 0.04}
  checkpoint: {keep: last}
