"""The largest inputs that we take. Each is set well above what people bring."""

MAX_PIXELS = 250_000_000  # in one image; the largest phone cameras have 200 million
MAX_FILES = 2_000_000  # in one dataset; ImageNet has 1.4 million
MAX_FILE_BYTES = 2**30  # of one image or label file
MAX_ARCHIVE_BYTES = 200 * 2**30  # unpacked
MAX_CLASSES = 2_000
