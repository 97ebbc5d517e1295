from pipeline.config.schema import Model
from pipeline.models.importing import loading


def load(file, classes, series=False, **keys):
    """`classes` are names, or just how many there are."""
    outputs, names = (classes, ()) if isinstance(classes, int) else (len(classes), classes)
    return loading.load(Model(file=file, **keys), outputs, names, series)
