from pipeline.config.schema import Model
from pipeline.models.importing import loading


def load(file, classes, **keys):
    return loading.load(Model(file=file, **keys), classes)
