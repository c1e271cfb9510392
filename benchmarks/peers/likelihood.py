"""One plain yardstick for everyone's estimates: each program's own log-likelihood has its own error."""

import numpy as np
from scipy.special import expit, logsumexp
from scipy.stats import multivariate_normal, qmc

NODES = np.linspace(-7, 7, 141)
FINE_NODES = np.linspace(-7, 7, 2801)
"""For reading between nodes: straight lines cut under a curve, and more under a steeper model's."""
DRAWS = 2048


def log_likelihood(answers, scale_of, parameters, correlations, proposal):
    """Of a GRM. Several scales are integrated by importance sampling around `proposal`, the true model,
    with the same draws for every program."""
    total, parameters = 0, np.array(parameters)
    for rows in np.array_split(answers, -(-len(answers) // 500)):
        if len(correlations) == 1:
            (curve,) = _curves(rows, scale_of, parameters)
            total += (logsumexp(curve - NODES**2 / 2, axis=1) - logsumexp(-(NODES**2) / 2)).sum()
            continue
        theta, log_density = _draws(_curves(rows, scale_of, proposal.parameters), proposal.correlations)
        log_joint = multivariate_normal(cov=correlations).logpdf(theta)
        for scale, curves in enumerate(_curves(rows, scale_of, parameters, FINE_NODES)):
            by_row = zip(theta[..., scale], curves, strict=True)
            log_joint += [np.interp(at, FINE_NODES, curve) for at, curve in by_row]
        total += (logsumexp(log_joint - log_density, axis=1) - np.log(DRAWS)).sum()
    return total


def _curves(answers, scale_of, parameters, nodes=NODES):
    """[scale, row, node]."""
    curves = np.zeros((scale_of.max() + 1, len(answers), len(nodes)))
    for item, (slope, *intercepts) in enumerate(parameters):
        reached = expit(slope * nodes + np.array([np.inf, *intercepts, -np.inf])[:, None])
        curves[scale_of[item]] += np.log((reached[:-1] - reached[1:]).clip(1e-300))[answers[:, item]]
    return curves


def _draws(curves, correlations):
    weights = np.exp(curves - NODES**2 / 2 - logsumexp(curves - NODES**2 / 2, axis=2, keepdims=True))
    means = (weights @ NODES).T
    precisions = 1 / ((weights @ NODES**2).T - means**2)
    scales = len(correlations)
    covariances = np.linalg.inv(np.linalg.inv(correlations) + (precisions - 1)[:, None] * np.eye(scales))
    roots = np.linalg.cholesky(1.4 * covariances)
    normal = qmc.MultivariateNormalQMC(np.zeros(scales), seed=0).random(DRAWS)
    theta = (covariances @ (means * precisions)[..., None]).mT + normal @ roots.mT
    return theta, multivariate_normal(np.zeros(scales)).logpdf(normal) - np.linalg.slogdet(roots)[1][:, None]
