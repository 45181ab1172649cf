# A gate policy. Every key is optional; docs/gates.md lists them with their defaults.
max_loss_increase: 2%
max_variance_increase: 10%
forbidden_verdicts: [overfit]

metrics:
  variance_share: {max: 0.4}

slices:
  - {column: sex, max_increase: 15%}
