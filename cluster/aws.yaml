# An on-demand head and up to 16 spot workers on AWS. Replace YOUR-BUCKET, and from the top of the
# checkout run `ray up cluster/aws.yaml`. Ray's security group admits only SSH from outside.
# The role that Ray makes for the head cannot launch these workers. Once, after the first `ray up`:
#   aws iam put-role-policy --role-name ray-autoscaler-v1 --policy-name launch-workers \
#       --policy-document file://cluster/aws-permissions.json
cluster_name: rl-hw-opt
max_workers: 16
idle_timeout_minutes: 5
provider: {type: aws, region: us-west-2, cache_stopped_nodes: false}
auth: {ssh_user: ubuntu}

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}  # Its cores are for the driver, the pool and the closing polish.
    node_config:
      InstanceType: m6i.2xlarge
      ImageId: &ubuntu resolve:ssm:/aws/service/canonical/ubuntu/server/24.04/stable/current/amd64/hvm/ebs-gp3/ami-id
      BlockDeviceMappings: &disk [{DeviceName: /dev/sda1, Ebs: {VolumeSize: 100}}]
  spot:
    min_workers: 0
    max_workers: 16
    resources: {CPU: 16}
    node_config:
      InstanceType: c6i.4xlarge
      ImageId: *ubuntu
      BlockDeviceMappings: *disk
      InstanceMarketOptions: {MarketType: spot}
      IamInstanceProfile: {Name: ray-autoscaler-v1}  # The head's, so that checkpoints reach S3.

file_mounts: {~/rl-hw-opt: .}
rsync_exclude: ["**/.git", "**/.venv", "**/__pycache__", "**/.*_cache"]
setup_commands:
  - ~/rl-hw-opt/cluster/setup s3://YOUR-BUCKET/rl-hw-opt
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
