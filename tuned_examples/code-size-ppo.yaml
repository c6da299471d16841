# PPO chooses which pass or inlining choice to try next on one function of the built-in kernels.
# Needs clang. Each step is a real compile, unless you add `recorded: true`. The settings are not
# tuned, and no policy trained with them is known to beat random play: see code-size-bc.
code-size-ppo:
  env: CodeSize-v0
  run: PPO
  stop: {time_total_s: 300}
  config:
    train_batch_size_per_learner: 32
    env_config:
      benchmarks: ["kernels:sort", "kernels:table"]
      max_episode_steps: 8
