# CIFAR-10 within ResNet-8's multiplications and the flash of ST's.
#
#   make CONFIG=configs/cifar10.yaml DATA=cifar10 RUN=runs/cifar10
#
# The data is CIFAR-10 (https://www.cs.toronto.edu/~kriz/cifar.html), as cifar10/{train,test}/CLASS/*.png
# or as an .npz of keras.datasets.cifar10: docs/data.md has both layouts.

model: {name: kiln4}
input: {size: [32, 32], resize: crop}
data: {val_fraction: 0.02}
train:
  epochs: 50
  batch_size: 128
  optimizer: {name: muon, learning_rate: 0.04}
  checkpoint: {keep: last}
