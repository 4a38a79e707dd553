# Held-out scores of a logistic lasso whose penalty is tuned inside each of five stratified folds.
#
#   Rscript nested_glmnet.R TABLE.csv SEED OUT.csv
#
# TABLE has one row per subject, a label column and numeric features. A score favours the label that sorts last.
suppressPackageStartupMessages(library(glmnet))

arguments <- commandArgs(trailingOnly = TRUE)
rows <- read.csv(arguments[1])
features <- as.matrix(rows[setdiff(names(rows), c("subject", "label", "batch"))])
label <- factor(rows$label)

set.seed(as.integer(arguments[2]))
fold <- integer(nrow(rows))
fold[order(label, runif(nrow(rows)))] <- rep_len(1:5, nrow(rows))
score <- numeric(nrow(rows))
for (held_out in split(seq_along(fold), fold)) {
  model <- cv.glmnet(features[-held_out, ], label[-held_out], family = "binomial")
  score[held_out] <- predict(model, features[held_out, ], s = "lambda.min")
}
write.csv(data.frame(positive = label == levels(label)[2], score), arguments[3], row.names = FALSE)
