# Clones clang's own inlining decisions, as a start for llvm-inlining-ppo. Needs clang 17 or newer.
# It stops early on purpose: a clone that is sure of every answer would leave PPO nothing to try.
# first: rl-hw-opt record -f llvm-inlining-bc --policy feature:inlining_default --episodes 5 --out inlining.parquet
llvm-inlining-bc:
  env: LlvmInlining-v0
  run: BC
  stop: {training_iteration: 1}
  config:
    input: inlining.parquet
    dataset_num_iters_per_learner: 25
    model: {network: mlp, fcnet_hiddens: [64, 32], preprocessing: quantiles}
    env_config:
      benchmarks: [kernels]
      features: [
        inlining_default, callee_users, callee_basic_block_count, caller_users,
        caller_basic_block_count, callsite_height, cost_estimate, callsite_cost, call_penalty,
        constant_args, sroa_savings, unsimplified_common_instructions, last_call_to_static_bonus,
        is_callee_avail_external,
      ]
