# Times one peer on the files in the working directory, and writes peer.json.
# Usage: Rscript peers.R CASE. Exits with status 3 if a package that the case needs is missing.
case <- commandArgs(TRUE)[1]
needs <- list(glmm = "MiRKAT", cskat = "MiRKAT", adonis = "vegan", distances = c("MiRKAT", "vegan"),
              pldist = "pldist")[[case]]
if (!all(sapply(c(needs, "jsonlite", "ape"), requireNamespace, quietly = TRUE))) quit(status = 3)

read_matrix <- function(file) as.matrix(read.csv(file, row.names = 1, check.names = FALSE))
timed <- function(work, repeats = 1) {
  runs <- lapply(seq_len(repeats), function(i) {
    seconds <- system.time(value <- work())[["elapsed"]]
    list(seconds = seconds, values = unname(unlist(value)))
  })
  runs[[which.min(sapply(runs, function(run) run$seconds))]]
}
rows <- read.csv("metadata.csv", row.names = 1)
distances <- lapply(Sys.glob("distance-*.csv"), read_matrix)
tree <- if (file.exists("tree.nwk")) ape::read.tree("tree.nwk")
counts <- if (file.exists("table.csv")) read_matrix("table.csv")
set.seed(1)

result <- switch(case,
  glmm = {
    converted <- system.time(kernels <- lapply(distances, MiRKAT::D2K))[["elapsed"]]
    c(converted = converted, timed(function() MiRKAT::GLMMMiRKAT(
      rows$trait, X = cbind(rows$x1, rows$x2), Ks = kernels, id = rows$subject,
      model = "gaussian", nperm = 5000)))
  },
  cskat = {
    kernels <- lapply(distances, MiRKAT::D2K)
    timed(function() MiRKAT::GLMMMiRKAT(
      rows$trait, X = cbind(rows$x1, rows$x2), Ks = kernels, id = rows$subject,
      model = "gaussian", method = "davies", omnibus = "Cauchy"), 3)
  },
  adonis = {
    shuffles <- permute::shuffleSet(nrow(rows), 999)
    given <- as.dist(distances[[1]])
    timed(function() vegan::adonis2(given ~ trait, rows, permutations = shuffles)$R2[1], 3)
  },
  distances = timed(function() {
    shares <- counts / rowSums(counts)
    unifracs <- GUniFrac::GUniFrac(counts, tree, alpha = c(0.5, 1), verbose = FALSE)$unifracs
    all <- list(as.matrix(vegan::vegdist(shares, "jaccard", binary = TRUE)),
                as.matrix(vegan::vegdist(shares, "bray")),
                unifracs[, , "d_UW"], unifracs[, , "d_0.5"], unifracs[, , "d_1"])
    lapply(all, MiRKAT::D2K)
    lapply(all, function(one) one[1, ])
  }),
  pldist = {
    visits <- data.frame(subjID = rows$subject, sampID = rownames(rows), time = rows$time)
    metrics <- c("b", "g", "j", "k", if (!is.null(tree)) "u")
    timed(function() lapply(
      pldist::pldist_all(counts, visits, paired = FALSE, method = metrics, tree = tree), sum))
  })
jsonlite::write_json(result, "peer.json", auto_unbox = TRUE, digits = NA)
