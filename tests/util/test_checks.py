import numpy as np

from ogive._util import checks


def test_a_generator_made_from_a_key_can_spawn_others():
    def draw():
        rng = checks.generator(np.random.Generator(np.random.Philox(key=1)))
        return rng.spawn(1)[0].random()

    assert draw() == draw()
