# Writes the expected values in this folder: `make oracle`.
# Needs R with car, jsonlite, lmtest, MASS, psych and sandwich. Each case is a request and R's answer to it.
suppressMessages({library(car); library(jsonlite); library(lmtest); library(MASS); library(psych); library(sandwich)})
set.seed(1)
folder <- "tests/oracle"
save_cases <- function(name, cases) {
  lines <- vapply(cases, toJSON, "", auto_unbox = TRUE, digits = NA, na = "null", null = "null")
  writeLines(c("[", paste0(lines, c(rep(",", length(lines) - 1), "")), "]"), file.path(folder, paste0(name, ".json")))
}
records <- function(...) data.frame(..., row.names = NULL, check.names = FALSE)

n <- 130
d <- data.frame(
  x = round(rnorm(n, 10, 3), 2), z = round(runif(n, 1, 9), 2), k = sample(c(2, 10, 30), n, TRUE),
  g = sample(c("a", "b", "c"), n, TRUE, c(3, 2, 2)), h = sample(c("u", "v"), n, TRUE), flag = runif(n) < 0.4,
  w = sample(c(0, 0.5, 1, 2, 3), n, TRUE, c(1, 3, 3, 3, 3)), site = sample(letters[11:22], n, TRUE)
)
d$y <- round(20 + d$x + 0.2 * d$z^2 + 3 * (d$g == "b") + rt(n, 4) * (0.5 + d$z / 5), 2)
d$gappy <- replace(round(d$x + rnorm(n), 1), sample(n, 15), NA)
write.csv(d, file.path(folder, "table.csv"), row.names = FALSE, quote = FALSE)

# Formulas: the columns' names, and a weighted sum of each column, which any wrong cell would change.
random_side <- function(depth) {
  atoms <- c("x", "z", "g", "h", "flag", "factor(k)", "log(z)", "poly(x, 2)", "I(x > 10)", "scale(z)")
  if (depth == 0 || runif(1) < 0.2) return(sample(atoms, 1))
  operator <- sample(c(" + ", ":", " * ", "/", " %in% ", " - ", "^"), 1, prob = c(6, 3, 3, 1, 1, 1, 1))
  if (operator == "^") return(sprintf("(%s)^%d", paste(sample(atoms, 3), collapse = " + "), sample(2:3, 1)))
  operand <- function() sprintf(if (runif(1) < 0.5) "(%s)" else "%s", random_side(depth - 1))
  paste0(operand(), operator, operand())
}
written <- c(
  "y ~ . - site - gappy", "y ~ -1 + x + g", "y ~ x - 1 + 1", "y ~ 0 + x + g:h", "y ~ x:g + h - 0", "y ~ g/h/x",
  "y ~ I(-x^2) + I((-x)^2) + I(2^-z) + I(x/z*2)", "y ~ I(x*1e5)+I( z*100000 )+I(x+.5)+I(z*0.0001)+I(x*1e-3)+I(x+123456)",
  "y ~ I(g=='a')+I(!flag)+I(g %in% c('a','b') & z>=3 | x<5)", "y ~ log(z,2) + log(base=10, x) + exp(-z) + abs(x-10)",
  "y ~ poly(x,1) + poly(z,degree=3) + poly(k,2,raw=T)", "y ~ scale(x, scale=FALSE) + scale(z, FALSE) + scale(k, 1, 2)",
  "y ~ relevel(factor(k), ref='30') + as.factor(flag)", "y ~ factor(g, levels=c('c','a','b')) * x", "y ~ is.na(gappy)",
  "y ~ I((x - mean(x))/sd(x)) + cos(pi*z) + log1p(z) + log2(z) + log10(k) + sqrt(z)", "y ~ factor(k/4) + (x > 9)",
  "y ~ I(gappy > 10 | x > 9)", "y ~ I(gappy %in% c(10, 11.2))", "y ~ x + offset(z) + offset(log(k))", "y ~ I(flag * x)"
)
random <- replicate(330, paste("y ~", random_side(3), sample(c("", "- 1", "+ 0"), 1, prob = c(3, 1, 1))))
save_cases("formulas", Filter(Negate(is.null), lapply(unique(c(written, trimws(random))), function(text) {
  # R would drop the rows that lack a column which the formula only removes.
  x <- model.matrix(as.formula(text), if (grepl("- gappy", text)) transform(d, gappy = 0) else d)
  if (ncol(x) %in% 1:40) list(formula = text, names = I(colnames(x)), sums = I(signif(colSums(x * sqrt(seq_len(nrow(x)))), 10)))
})))

# Fits: options in combination. R sees only the rows of positive weight, as Fitline does.
new <- d[d$w > 0 & !is.na(d$gappy), ][1:3, ]
rows_for <- function(request, rows = d) {
  if (!is.null(request$subset)) rows <- rows[eval(parse(text = request$subset), rows), ]
  if (is.null(request$weights)) rows$w <- 1
  rows <- rows[rows$w > 0, ]
  rows[complete.cases(rows[all.vars(as.formula(request$formula))]), ]
}
expected_fit <- function(request, rows) {
  formula <- as.formula(request$formula)
  model <- lm(formula, rows, weights = w)
  df <- model$df.residual
  if (!is.null(request$method)) {
    psi <- if (request$method == "huber") psi.huber else psi.bisquare
    robust <- rlm(formula, rows, weights = w, psi = psi, maxit = 1000, acc = 1e-13)
    estimate <- coef(robust); covariance <- vcov(robust); sigma <- robust$s
  } else {
    estimate <- coef(model); sigma <- sigma(model)
    covariance <- switch(request$std_errors,
      classical = vcov(model),
      cluster = {df <- length(unique(rows$site)) - 1; vcovCL(model, cluster = rows$site)},
      newey_west = NeweyWest(model, lag = request$lags, prewhite = FALSE, adjust = FALSE),
      vcovHC(model, toupper(request$std_errors)))
  }
  error <- sqrt(diag(covariance)); t <- qt(0.975, df)
  summary <- list(n = nrow(rows), sigma = sigma, coefficients = records(
    term = names(estimate), estimate, std_error = error, p_value = 2 * pt(-abs(estimate / error), df),
    conf_low = estimate - t * error))
  if (is.null(request$method)) {
    slopes <- names(estimate) != "(Intercept)"
    f <- drop(estimate[slopes] %*% solve(covariance[slopes, slopes], estimate[slopes])) / sum(slopes)
    summary <- c(summary, list(r_squared = summary(model)$r.squared, adj_r_squared = summary(model)$adj.r.squared,
      aic = AIC(model), bic = BIC(model), f_test = list(statistic = f, df2 = df, p_value = pf(f, sum(slopes), df, lower = FALSE))))
    summary$coefficients$std_estimate <- ifelse(slopes, estimate * apply(model.matrix(model), 2, sd) / sd(model$model[[1]]), NA)
  }
  x <- model.matrix(delete.response(terms(model)), new, xlev = model$xlevels)
  fit <- drop(x %*% estimate); error <- sqrt(rowSums(x %*% covariance * x))
  noise <- sigma^2 / if (is.null(request$weights)) 1 else new$w
  list(summary = summary, predictions = records(fit, std_error = error, pred_high = fit + t * sqrt(error^2 + noise)))
}
ways <- c(lapply(c("classical", paste0("hc", 0:3)), function(kind) list(std_errors = kind)), list(
  list(std_errors = "cluster", cluster = "site"), list(std_errors = "newey_west", lags = 3),
  list(method = "huber"), list(method = "bisquare")))
cases <- list(); groups <- list()
for (way in ways) for (weights in list(NULL, "w")) {
  for (base in list(list(formula = "y ~ x + poly(z, 2) + g"), list(formula = "log(y) ~ 0 + gappy + h", subset = "z > 2 & g != 'c'"))) {
    request <- c(base, way, weights = weights)
    cases[[length(cases) + 1]] <- c(list(request = request, new = new), expected_fit(request, rows_for(request)))
  }
  request <- c(list(formula = "y ~ gappy + z", subset = "x > 5", by = "h"), way, weights = weights)
  each <- lapply(c("u", "v"), function(h) list(group = h, model = expected_fit(request, rows_for(request, d[d$h == h, ]))$summary))
  groups[[length(groups) + 1]] <- list(request = request, groups = each)
}
save_cases("fits", cases); save_cases("groups", groups)

# Diagnostics and analysis of variance.
requests <- list(
  list(formula = "y ~ x + z + g"), list(formula = "y ~ g * h + x", weights = "w"), list(formula = "y ~ x * g + poly(z, 2)", subset = "z < 5"),
  list(formula = "sqrt(y) ~ gappy + z", weights = "w", subset = "h == 'u'"), list(formula = "y ~ 0 + g + x"), list(formula = "y ~ g * h * x"),
  list(formula = "y ~ x + z", subset = "site %in% c('k', 'l', 'm')"))
anova_rows <- function(table) {
  table <- table[rownames(table) != "(Intercept)", ]
  records(term = rownames(table), df = table$Df, sum_sq = table$`Sum Sq`, statistic = table$`F value`, p_value = table$`Pr(>F)`)
}
save_cases("diagnostics", lapply(requests, function(request) {
  rows <- rows_for(request); formula <- as.formula(request$formula)
  model <- lm(formula, rows, weights = w)
  x <- model.matrix(model) * sqrt(rows$w); y <- model$model[[1]] * sqrt(rows$w)
  scaled <- lm(y ~ 0 + x)
  test <- function(result) list(statistic = unname(result$statistic), p_value = result$p.value)
  worst <- order(-cooks.distance(model))[1:4]; outlier <- outlierTest(model, cutoff = Inf, n.max = 1)
  inflation <- suppressMessages(suppressWarnings(vif(model)))
  factors <- names(model$xlevels)
  summed <- lm(formula, rows, weights = w, contrasts = if (length(factors)) sapply(factors, function(f) "contr.sum", simplify = FALSE))
  list(request = request, anova = lapply(list(anova(model), Anova(model, type = 2), Anova(summed, type = 3)), anova_rows), diagnostics = list(
    rows = records(row = as.integer(rownames(rows)), fitted = fitted(model), residual = resid(model), leverage = hatvalues(model),
      standardized = rstandard(model), studentized = rstudent(model), cooks_distance = cooks.distance(model), dffits = dffits(model))[worst, ] |> `rownames<-`(NULL),
    tests = list(shapiro_wilk = test(shapiro.test(resid(scaled))), breusch_pagan = test(bptest(scaled, ~ x)), reset = test(resettest(scaled)),
      durbin_watson = test(dwtest(scaled, alternative = "two.sided", iterations = 200)),
      outlier = list(row = as.integer(names(outlier$rstudent)), statistic = unname(outlier$rstudent), p_value = min(1, outlier$bonf.p))),
    vif = records(gvif = if (is.matrix(inflation)) inflation[, 1] else inflation),
    condition_number = kappa(sweep(x, 2, sqrt(colSums(x^2)), "/"), exact = TRUE)))
}))
empty_cell <- lm(y ~ g * h + x, d, subset = !(g == "c" & h == "v"))
nested <- anova(lm(y ~ x, d, weights = w), lm(y ~ x + offset(z) + z + g, d, weights = w), lm(y ~ (x + poly(z, 2)) * g, d, weights = w))
smooth <- lowess(d$z[1:60], d$y[1:60], delta = 0)
save_cases("others", list(
  list(name = "type 2 with an empty cell", value = anova_rows(suppressMessages(Anova(empty_cell)))),
  list(name = "nested", value = records(df = nested$Df, rss = nested$RSS, sum_sq = nested$`Sum of Sq`, statistic = nested$F, p_value = nested$`Pr(>F)`)),
  list(name = "lowess", value = smooth$y[!duplicated(smooth$x)]),
  list(name = "williams", value = with(r.test(n, cor(d$y, d$x), cor(d$y, d$z), cor(d$x, d$z)), list(statistic = t, p_value = p))),
  list(name = "cluster order", value = with(hclust(as.dist(1 - cor(mtcars[c("mpg", "cyl", "disp", "hp", "wt", "qsec")]))), labels[order]))))

# Correlations: every method and side, at sizes on both sides of each change of method, with and without ties.
cases <- list()
for (size in c(3, 4, 7, 9, 10, 23, 49, 50, 1290, 1291)) for (tied in c(FALSE, TRUE)) {
  x <- sample(size); y <- rank(sample(c(-1, 1), 1) * x + rnorm(size, sd = size^1.3 / 4))
  if (tied) {x <- x %/% 2; y <- (y + 1) %/% 3}
  if (sd(y) == 0 || abs(cor(x, y)) > 0.999) next
  results <- list()
  for (method in c("pearson", "spearman", "kendall")) for (side in c("two.sided", "less", "greater")) {
    test <- suppressWarnings(cor.test(x, y, method = method, alternative = side, conf.level = 0.9))
    expected <- list(estimate = unname(test$estimate), statistic = unname(test$statistic), statistic_name = names(test$statistic), p_value = test$p.value)
    if (!is.null(test$conf.int)) expected <- c(expected, conf_low = test$conf.int[1], conf_high = test$conf.int[2])
    results[[length(results) + 1]] <- list(request = list(method = method, alternative = sub(".", "_", side, fixed = TRUE), conf_level = 0.9), expected = expected)
  }
  cases[[length(cases) + 1]] <- list(x = x, y = y, results = results)
}
save_cases("correlations", cases)

columns <- c("y", "x", "z", "gappy", "k")
cases <- list()
for (method in c("pearson", "spearman", "kendall")) for (missing in c("pairwise", "complete")) {
  rows <- if (missing == "complete") na.omit(d[columns]) else d[columns]
  p <- outer(1:5, 1:5, Vectorize(function(i, j) if (i == j) NA else suppressWarnings(cor.test(rows[[i]], rows[[j]], method = method))$p.value))
  adjust <- c(pearson = "holm", spearman = "BH", kendall = "bonferroni")[[method]]
  adjusted <- p; adjusted[upper.tri(p)] <- p.adjust(p[upper.tri(p)], adjust); adjusted[lower.tri(p)] <- t(adjusted)[lower.tri(p)]
  cases[[length(cases) + 1]] <- list(request = list(columns = columns, method = method, missing = missing, adjust = tolower(adjust)),
    expected = list(estimate = unname(cor(rows, method = method, use = "pairwise")), p_value = p, p_adjusted = adjusted))
}
for (method in c("pearson", "spearman")) cases[[length(cases) + 1]] <- list(request = list(columns = columns, method = method, partial = TRUE),
  expected = list(estimate = unname(unclass(partial.r(cor(na.omit(d[columns]), method = method))))))
save_cases("matrices", cases)
