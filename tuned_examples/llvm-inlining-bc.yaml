# Clones clang's own inlining decisions, as a start for llvm-inlining-ppo. Needs clang 17 or newer.
# It stops early on purpose: a clone that is sure of every answer would leave PPO nothing to try.
# first: rl-hw-opt record -f llvm-inlining-bc --policy feature:inlining_default --episodes 5 --out inlining.parquet
llvm-inlining-bc:
  env: LlvmInlining-v0
  run: BC
  stop: {training_iteration: 1}
  config:
    input: inlining.parquet
    dataset_num_iters_per_learner: 40
    model: {network: mlp, fcnet_hiddens: [32], preprocessing: quantiles}
    env_config:
      benchmarks: [kernels]
      features: [inlining_default, callee_users, callee_basic_block_count, cost_estimate]
