import sys

from tests.light.stages import modules

sys.modules.update(modules())
