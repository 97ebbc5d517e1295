# Ten sounds of the world, such as rain, a dog and a chainsaw, from a second at a time.
#
#   make CONFIG=configs/sounds.yaml DATA=esc10 RUN=runs/sounds
#
# See docs/signals.md. The data is Karol Piczak's ESC-10 (CC BY 3.0), a part of
# https://github.com/karolpiczak/ESC-50. Of the files whose `esc10` is True in meta/esc50.csv, put
# fold 5 in esc10/test/CATEGORY/ and the others in esc10/train/CATEGORY/.

data:
  group: '^\d-(\d+)-'  # the clips that were cut from one recording
  val_fraction: 0.03
input: {rate_hz: 16000, window_ms: 1000}
model: {name: temporal3}
train:
  checkpoint: {keep: last}
