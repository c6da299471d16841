# PPO learns which calls to inline; a return of 1 is 1% under -Oz. Needs clang 17 or newer.
# Start it from the clone that llvm-inlining-bc makes, and give it your own programs:
#   rllib train -f llvm-inlining-ppo --config '{"warm_start": "~/ray_results/llvm-inlining-bc",
#       "env_config": {"benchmarks": "build/compile_commands.json"}}'
# docs/compilers.md says what it reaches, and in what time.
llvm-inlining-ppo:
  env: LlvmInlining-v0
  run: PPO
  stop: {num_env_steps_sampled_lifetime: 72000}
  config:
    gamma: 1.0  # The only reward comes last, and every decision has an equal part in it.
    lambda_: 1.0
    batch_mode: complete_episodes
    train_batch_size_per_learner: 1200
    minibatch_size: 300
    lr: 2.0e-3
    entropy_coeff: 0.02
    env_config:
      benchmarks: [kernels]
      benchmark_order: random
      piece_size: 10
      features: [
        inlining_default, callee_users, callee_basic_block_count, caller_users,
        caller_basic_block_count, callsite_height, cost_estimate, callsite_cost, call_penalty,
        constant_args, sroa_savings, unsimplified_common_instructions, last_call_to_static_bonus,
        is_callee_avail_external,
      ]
