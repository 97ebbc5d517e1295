model: {name: resnet8}
input: {size: [32, 32], resize: crop}
data: {val_fraction: 0.02}
train:
  epochs: 13
  batch_size: 128
  optimizer: {name: muon, learning_rate: 0.06}
  checkpoint: {keep: last}
