# The service that a team would write with plumber, data.table, and lm or fixest. Its models stay in memory.
suppressMessages({library(plumber); library(data.table)})
models <- new.env()

fit <- function(formula, data, store) {
  model <- lm(as.formula(formula), data)
  summary <- summary(model)
  table <- coef(summary)
  id <- as.character(length(models) + 1)
  if (store) models[[id]] <- model
  list(id = id, r_squared = summary$r.squared, coefficients = data.frame(
    term = rownames(table), estimate = table[, 1], std_error = table[, 2], p_value = table[, 4], row.names = NULL))
}
read_upload <- function(req) {
  path <- tempfile()
  on.exit(unlink(path))
  writeBin(req$body$file$value, path)
  fread(path)
}
# With fixest, on every core.
fit_fast <- function(req) {
  field <- function(name) if (!is.null(req$body[[name]])) rawToChar(req$body[[name]]$value)
  formula <- as.formula(field("formula"))
  vcov <- if (is.null(field("cluster"))) "iid" else as.formula(paste("~", field("cluster")))
  threads <- parallel::detectCores()
  setDTthreads(threads)
  model <- if (is.null(field("family"))) fixest::feols(formula, read_upload(req), vcov = vcov, nthreads = threads) else
    fixest::feglm(formula, read_upload(req), field("family"), vcov = vcov, nthreads = threads)
  models[[as.character(length(models) + 1)]] <- model
  list(coefficients = data.frame(estimate = coef(model), std_error = fixest::se(model), row.names = NULL))
}
form <- c("multi", "octet")

pr() |>
  pr_set_serializer(serializer_unboxed_json(digits = NA)) |>
  pr_get("/health", function() list()) |>
  pr_post("/fit", function(formula, data, store = TRUE) fit(formula, as.data.frame(data), store)) |>
  pr_post("/fit-file", function(req) fit(rawToChar(req$body$formula$value), read_upload(req), TRUE), parsers = form) |>
  pr_post("/fit-fixest", fit_fast, parsers = form) |>
  pr_post("/predict", function(model_id, data) {
    data <- as.data.frame(data)
    mean <- predict(models[[model_id]], data, interval = "confidence", se.fit = TRUE)
    one <- predict(models[[model_id]], data, interval = "prediction")
    list(predictions = data.frame(fit = one[, 1], std_error = mean$se.fit, conf_low = mean$fit[, 2],
      conf_high = mean$fit[, 3], pred_low = one[, 2], pred_high = one[, 3], row.names = NULL))
  }) |>
  pr_post("/correlation", function(x, y) {
    test <- cor.test(x, y)
    list(estimate = test$estimate, p_value = test$p.value, conf_low = test$conf.int[1], conf_high = test$conf.int[2])
  }) |>
  pr_post("/correlation-matrix", function(req) list(estimate = cor(read_upload(req), use = "pairwise")), parsers = form) |>
  pr_run(host = "127.0.0.1", port = as.integer(commandArgs(TRUE)[1]), docs = FALSE, quiet = TRUE)
