model: {name: kiln4}
input: {size: [32, 32], resize: crop}
data: {val_fraction: 0.02}
train:
  epochs: 50
  batch_size: 128
  optimizer: {name: muon, learning_rate: 0.04}
  checkpoint: {keep: last}
