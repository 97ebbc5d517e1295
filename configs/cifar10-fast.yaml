# ResNet-8 on CIFAR-10, quickly.
#
#   make CONFIG=configs/cifar10-fast.yaml DATA=cifar10 RUN=runs/cifar10-fast
#
# docs/training.md has its accuracy and time.
# The data is CIFAR-10 (https://www.cs.toronto.edu/~kriz/cifar.html), as cifar10/{train,test}/CLASS/*.png
# or as an .npz of keras.datasets.cifar10: docs/data.md has both layouts.

model: {name: resnet8}
input: {size: [32, 32], resize: crop}
data: {val_fraction: 0.02}
augment:
  resolution: {full_size_from: 0.7}
train:
  epochs: 13
  batch_size: 128
  optimizer: {name: muon, learning_rate: 0.06}
  checkpoint: {keep: last}
