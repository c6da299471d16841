# A head and up to 16 spot workers on Google Cloud. Replace YOUR-PROJECT and YOUR-BUCKET, and from
# the top of the checkout run `ray up cluster/gcp.yaml`. It adds no firewall rule.
# The account that Ray makes may write objects but not look the bucket up, which Tune does first.
# Once, after the first `ray up`:
#   gcloud storage buckets add-iam-policy-binding gs://YOUR-BUCKET \
#       --member serviceAccount:ray-autoscaler-sa-v1@YOUR-PROJECT.iam.gserviceaccount.com \
#       --role roles/storage.legacyBucketReader
cluster_name: rl-hw-opt
max_workers: 16
idle_timeout_minutes: 5
provider: {type: gcp, region: us-west1, availability_zone: us-west1-a, project_id: YOUR-PROJECT}
auth: {ssh_user: ubuntu}

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}  # Its cores are for the driver, the pool and the closing polish.
    node_config:
      machineType: n2-standard-8
      disks: &disks
        - boot: true
          autoDelete: true
          type: PERSISTENT
          initializeParams:
            diskSizeGb: 100
            sourceImage: projects/ubuntu-os-cloud/global/images/family/ubuntu-2404-lts-amd64
  spot:
    min_workers: 0
    max_workers: 16
    resources: {CPU: 16}
    node_config:
      machineType: n2-standard-16
      disks: *disks
      scheduling: [{preemptible: true}]
      serviceAccounts:  # The head's, so that checkpoints reach the bucket.
        - email: ray-autoscaler-sa-v1@YOUR-PROJECT.iam.gserviceaccount.com
          scopes: [https://www.googleapis.com/auth/cloud-platform]

file_mounts: {~/rl-hw-opt: .}
rsync_exclude: ["**/.git", "**/.venv", "**/__pycache__", "**/.*_cache"]
setup_commands:
  - ~/rl-hw-opt/cluster/setup gs://YOUR-BUCKET/rl-hw-opt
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
