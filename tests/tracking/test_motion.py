import numpy as np

from streamdet.tracking.motion import FIRST_SPEED_MPS, SPEED_WALK_MPS, Motion


def test_it_is_the_kalman_filter_of_the_textbooks():
    rng = np.random.default_rng(0)
    motion = Motion(100.0, 36.0)
    state, covariance = np.array([100.0, 0]), np.diag([36.0, FIRST_SPEED_MPS**2])
    for dt, measured in zip(rng.uniform(0.05, 2, 50), rng.normal(100, 9, 50), strict=True):
        step = np.array([[1, dt], [0, 1]])
        walk = (0.1 if abs(state[1]) < 0.5 else SPEED_WALK_MPS) ** 2 * np.array(
            [[dt**3 / 3, dt**2 / 2], [dt**2 / 2, dt]]
        )
        state, covariance = step @ state, step @ covariance @ step.T + walk
        gain = covariance[0] / (covariance[0, 0] + 50)
        state = state + gain * (measured - state[0])
        covariance = covariance - np.outer(gain, covariance[0])
        motion.predict(dt)
        motion.correct(measured, 50)
    np.testing.assert_allclose([motion.range_m, motion.speed_mps], state)
    np.testing.assert_allclose([motion.range_var, motion.speed_var], np.diag(covariance))


def test_a_measured_speed_enters_as_in_the_textbooks():
    motion = Motion(100.0, 36.0, 3.0, 8.0, 9.0)
    covariance = np.array([[36.0, 8], [8, 9]])
    gain = covariance[1] / (9 + 1)
    motion.correct_speed(0.0, 1.0)
    np.testing.assert_allclose([motion.range_m, motion.speed_mps], [100, 3] - 3 * gain)
    after = covariance - np.outer(gain, covariance[1])
    np.testing.assert_allclose(
        [motion.range_var, motion.covariance, motion.speed_var], after.flat[[0, 1, 3]]
    )
