# Ten spoken words, silence and unknown words, from a second of sound.
#
#   make CONFIG=configs/keywords.yaml DATA=words SET=data.background=noises RUN=runs/keywords
#
# See docs/signals.md#figures. The data is Pete Warden's Speech Commands v0.02 (CC BY 4.0).
# `words` is its 4,890 test clips, which come with a folder for each of the twelve classes:
# https://storage.googleapis.com/download.tensorflow.org/data/speech_commands_test_set_v0.02.tar.gz
# `noises` is the folder _background_noise_ of the whole set:
# http://download.tensorflow.org/data/speech_commands_v0.02.tar.gz

data: {group: '^([0-9a-f]{8})_'}  # a name starts with its speaker
input: {rate_hz: 16000, window_ms: 1000}
model: {name: temporal7}
