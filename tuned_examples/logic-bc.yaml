# Clone the oracle, which tries every recipe on every piece. `warm_start` hands the clone to logic-ppo.
# It shows the steps, on one small design. tools/train_logic_policy.py clones on a corpus.
# first: rl-hw-opt record -f logic-bc --policy oracle --episodes 10 --out oracle.parquet
logic-bc:
  env: LogicSynthesis-v0
  run: BC
  stop: {training_iteration: 4}
  fixed_starts: {episodes: 0}
  config:
    input: oracle.parquet
    train_batch_size_per_learner: 64
    env_config:
      benchmarks: [{rtl: example-control.sv, top: control}]
      recipe_seeds: 2
      cache_dir: logic-cache
