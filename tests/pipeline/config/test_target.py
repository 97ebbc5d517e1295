import pytest
from pydantic import ValidationError

from pipeline.config.target import Target
from stm32_export.boards import Serial

OWN = {"core": "m4", "mhz": 180, "flash_kib": 512, "ram_kib": 128}
F446 = OWN | {"part": "stm32f446re"}
SERIAL = {"uart": "USART1", "tx": "pb6", "af": 7}


def test_a_users_board_gives_its_own_pins():
    board = Target(board=F446 | {"serial": SERIAL, "led": "PC13"}).named_board()
    assert (board.serial, board.led) == (Serial("USART1", "PB6", 7), "PC13")


def test_a_users_board_gives_its_own_currents():
    board = Target(board=OWN | {"run_ma": 21.5, "stop_ua": 0.9}).named_board()
    assert (board.run_ma, board.stop_ua) == (21.5, 0.9)


def test_ram_may_begin_where_flash_ends():
    assert Target(board=OWN | {"ram_address": 0x0808_0000}).named_board().ram_address == 0x0808_0000


@pytest.mark.parametrize(
    ("board", "words"),
    [
        (OWN | {"ram_address": 0x0807_FFF0}, "RAM overlaps its flash"),
        (OWN | {"flash_address": 0x2001_0000}, "RAM overlaps its flash"),
        (OWN | {"ram_address": 0xFFFF_0000}, "must end by 0xe0000000"),
        (OWN | {"led": "PA5"}, "need a part"),
        (OWN | {"part": "STM32WL55", "serial": SERIAL}, "need a part"),
        (F446 | {"serial": SERIAL | {"uart": "LPUART1"}}, "one of USART1, USART2, USART3, USART6"),
        (F446 | {"serial": SERIAL, "led": "PB6"}, "cannot be both"),
        (F446 | {"led": "PA16"}, "from PA0 to PK15"),
        (F446 | {"led": "PA13"}, "lock the debugger out"),
        (F446 | {"supply": "ldo"}, "STM32H7"),
    ],
)
def test_a_board_that_cannot_be_is_refused(board, words):
    with pytest.raises(ValidationError, match=words):
        Target(board=board)


@pytest.mark.parametrize(
    ("camera", "words"),
    [
        ({"size": [240, 321], "format": "yuyv"}, "must be even"),
        ({"size": [4097, 2], "format": "gray8"}, "4096"),
    ],
)
def test_a_camera_that_cannot_be_is_refused(camera, words):
    with pytest.raises(ValidationError, match=words):
        Target(camera=camera)
