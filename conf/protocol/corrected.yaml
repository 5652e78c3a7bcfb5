# @package _global_
# A correct ELBO, no copies shared by training and test, and document completion.
protocol: corrected
