from pipeline.config.schema import Model
from pipeline.models import importing


def load(file, classes, **keys):
    return importing.load(Model(file=file, **keys), classes)
