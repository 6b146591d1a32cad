# Reads studies from standard input, and answers each with vegan's and LDM's p-values.
# A study is a line each for its seed, number of rows, terms, blocks, plots and peers, then its model
# as CSV, and its distances. The last term is tested. NA means a refusal.
input <- file("stdin", "r")
draws <- 199

by_vegan <- function(distances, rows, terms, blocks, plots) {
  control <- permute::how(nperm = draws)
  if (nzchar(plots)) {
    strata <- if (nzchar(blocks)) interaction(rows[c(blocks, plots)], drop = TRUE) else rows[[plots]]
    control <- permute::how(nperm = draws, within = permute::Within("none"),
                            plots = permute::Plots(strata, type = "free"))
  }
  if (nzchar(blocks)) permute::setBlocks(control) <- rows[[blocks]]
  if (nzchar(blocks) && nzchar(plots)) {
    # permute's complete enumeration repeats the first block's rows in every block, so draw instead.
    control <- permute::shuffleSet(nrow(rows), draws, control, check = FALSE)
  }
  found <- vegan::adonis2(reformulate(terms, "distances"), rows, permutations = control, by = "terms")
  found[tail(terms, 1), "Pr(>F)"]
}

by_ldm <- function(distances, rows, terms, blocks, plots) {
  adjusted <- head(terms, -1)
  fixed <- nzchar(plots)
  left <- if (length(adjusted)) paste("D | (", paste(adjusted, collapse = " + "), ")") else "D"
  assign("D", as.matrix(distances), globalenv())
  rownames(rows) <- rownames(D)
  LDM::permanovaFL(
    as.formula(paste(left, "~ y"), globalenv()), data = rows, cluster.id = "subject",
    perm.within.type = if (fixed) "none" else "free", perm.between.type = if (fixed) "free" else "none",
    n.perm.max = draws + 1, seed = sample(1e6, 1), verbose = FALSE, n.cores = 1
  )$p.permanova
}

peers <- list(vegan = by_vegan, LDM = by_ldm)
while (length(seed <- readLines(input, 1))) {
  set.seed(as.integer(seed))
  count <- as.integer(readLines(input, 1))
  header <- readLines(input, 4)
  words <- strsplit(header, " ")
  rows <- read.csv(text = readLines(input, count + 1), stringsAsFactors = TRUE)
  distances <- structure(scan(text = readLines(input, 1), quiet = TRUE), Size = count, class = "dist")
  if (!is.null(rows$time)) {
    # As generous as our own model of time: a factor, or else a spline.
    few <- length(unique(rows$time)) <= 9
    rows$time <- if (few) factor(rows$time) else splines::ns(rows$time, max(1, min(8, count %/% 10)))
  }
  answers <- sapply(words[[4]], function(name) {
    if (!requireNamespace(name, quietly = TRUE)) return("absent")
    p <- NA
    capture.output(try(suppressWarnings(suppressMessages(
      p <- peers[[name]](distances, rows, words[[1]], header[2], header[3])
    )), silent = TRUE))
    if (length(p) == 1) p else NA
  })
  cat(answers, "\n")
  flush(stdout())
}
