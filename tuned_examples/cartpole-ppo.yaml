# Any Gymnasium environment trains too, and RLlib's older spellings are understood.
cartpole-ppo:
  env: CartPole-v1
  run: PPO
  stop: {episode_reward_mean: 150, timesteps_total: 100000}
  config:
    framework: torch
    num_workers: 0
    num_sgd_iter: 6
    model: {fcnet_hiddens: [32, 32]}
