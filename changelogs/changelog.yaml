---
ancestor: null
releases:
  1.0.0:
    changes:
      release_summary: The first release. The ``spot_watcher`` role installs a watcher
        that runs your drain hooks before AWS takes a Spot Instance back. Two modules
        explain Spot request status and read a host's notices, and Terraform modules
        route the matching EventBridge events. It has been tested against stand-ins
        for AWS, not against AWS itself.
    fragments:
      - 1.0.0.yml
    modules:
      - description: Read an EC2 instance's interruption notices, or wait for one
        name: spot_notice_info
        namespace: ''
      - description: Explain the status of EC2 Spot requests, or wait for one
        name: spot_status_info
        namespace: ''
      - description: Prepare a run of the spot_watcher role
        name: spot_watcher_preflight
        namespace: ''
    objects:
      role:
        - description: Install the watcher that drains an EC2 Spot Instance
          name: spot_watcher
          namespace: null
    plugins:
      filter:
        - description: Say how one host's check or drill ended
          name: fleet_outcome
          namespace: null
        - description: Draw a fleet's checks or drills as one HTML page
          name: fleet_page
          namespace: null
        - description: Sum up a fleet's checks or drills in a few lines
          name: fleet_summary
          namespace: null
    release_date: '2027-01-02'
