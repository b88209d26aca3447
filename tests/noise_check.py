import numpy as np
from scipy.stats import chi2, kstest

FALSE_ALARM = 1e-6


def looks_gaussian(draws, scale):
    """Tests the variance and the shape. True noise fails with probability at most FALSE_ALARM."""
    standard = np.asarray(draws) / scale
    low, high = chi2.ppf([FALSE_ALARM / 4, 1 - FALSE_ALARM / 4], len(standard))
    return bool(low < (standard**2).sum() < high and kstest(standard, "norm").pvalue > FALSE_ALARM / 4)
