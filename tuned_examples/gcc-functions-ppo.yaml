# PPO switches GCC's passes off in single functions of the built-in kernels. Needs gcc and valgrind.
# Each new state costs a compile and a profiled run, about a quarter of a second.
# In five minutes, or 1,300 steps, it learns nothing yet: a return of -0.12, and random play -0.09.
# The pool keeps whatever helped.
gcc-functions-ppo:
  env: GccFunctions-v0
  run: PPO
  stop: {time_total_s: 300}
  config:
    train_batch_size_per_learner: 32
    env_config:
      benchmarks: ["kernels:sort", "kernels:table"]
      reward_type: size_runtime
      max_episode_steps: 8
