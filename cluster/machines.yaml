# Machines of your own, on a private network, that you reach by SSH and can `sudo` on. Replace the
# addresses, the user and the shared folder, and from the top of the checkout run
# `ray up cluster/machines.yaml`. Ray's ports are open to that network, and ask for a token.
cluster_name: rl-hw-opt
provider: {type: local, head_ip: 192.0.2.10, worker_ips: [192.0.2.11, 192.0.2.12]}
auth: {ssh_user: YOUR-USER}

file_mounts: {~/rl-hw-opt: .}
rsync_exclude: ["**/.git", "**/.venv", "**/__pycache__", "**/.*_cache"]
setup_commands:
  - ~/rl-hw-opt/cluster/setup /mnt/YOUR-SHARED-FOLDER/rl-hw-opt
head_setup_commands: []
worker_setup_commands: []

# The dashboard stays on the head's loopback. `ray dashboard FILE` forwards it over SSH.
head_start_ray_commands:
  - . ~/.rl-hw-opt && ray stop
  - >-
    . ~/.rl-hw-opt && ulimit -n 65536; ray start --head --port=6379 --dashboard-host=127.0.0.1
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - . ~/.rl-hw-opt && ray stop
  - . ~/.rl-hw-opt && ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379
