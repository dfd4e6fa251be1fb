# A log-normal multiplier for the Gamma(3, 1) law, which logs every proposal.
set.seed(1)
n <- 2000
proposals <- data.frame(x = numeric(n), "x'" = 0, log_factor = 0, check.names = FALSE)
x <- 1
for (i in seq_len(n)) {
  proposed <- x * exp(rnorm(1, sd = 0.5))
  log_factor <- log(proposed / x)
  proposals[i, ] <- c(x, proposed, log_factor)
  log_ratio <- dgamma(proposed, 3, log = TRUE) - dgamma(x, 3, log = TRUE) + log_factor
  if (log(runif(1)) < log_ratio) x <- proposed
}
write.csv(proposals, "proposals.csv", row.names = FALSE)
