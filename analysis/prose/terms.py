"""What each term of the tables means, in one line."""

_KAPPA = "how well two sides match, where 0 is chance and 1 is perfect"
_WEIGHTED = "kappa for grades, where a wide miss costs more than a near one"

TERMS = {
    "consensus": "the label that most annotators gave, or on a scale their mean",
    "precision": "the share of a labeler's flags that are right",
    "recall": "the share of the true cases that it finds",
    "specificity": "the share of the true passes that it lets pass",
    "f1": "precision and recall in one number",
    "macro_f1": "F1 averaged over the classes",
    "accuracy": "the share that is right",
    **dict.fromkeys(("kappa", "cohen_kappa", "mean_cohen_kappa"), _KAPPA),
    **dict.fromkeys(("weighted_kappa", "mean_weighted_kappa"), _WEIGHTED),
    **dict.fromkeys(("fleiss_kappa", "krippendorff_alpha"), "a kappa for any number of raters"),
    "gwet_ac1": "like kappa, but steadier where one class is rare",
    "raw_agreement": "how often two votes match",
    "labeler_kappa": "a labeler's kappa with one annotator",
    "annotator_kappa": "one annotator's kappa with another",
    "bias": "a labeler's grade minus the consensus, on average",
    "mae": "how far off it is, on average",
    "within_one": "the share at most one grade off",
    **dict.fromkeys(("pearson", "spearman"), "correlations, of the grades and of their ranks"),
    "win_rate": "how often A wins, with a tie as one half",
    "flip_rate": "the share of verdicts that change when the sides are swapped",
    "first_rate": "the share of verdicts for the side shown first",
    "auroc": "the chance that a failure scores higher than a pass, where 0.5 is chance",
    "pr_auc": "precision averaged over all thresholds",
    "winning_rate": "the share of annotators against whom a labeler holds its own",
    "advantage_probability": "how often it matches the others at least as well as this one does",
    "weight": "how many answers each sampled one stands for",
    "unweighted": "the plain figure of the labelled answers, however they were picked",
    "census": "the figure on all answers, every one of which has a label",
    "judged": "the answers that have its verdict",
    "failed": "the answers on which it gave no verdict",
    "by_judge": "the same difference by the judge's verdicts alone",
    "p_value": "how often chance alone would give such a gap, corrected for the number of tests",
}
