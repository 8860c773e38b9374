---
# A Celery worker with task_acks_late. It leaves its queues, TERM lets its tasks finish, and QUIT requeues the rest.
spot_watcher_hooks:
  - name: take no more tasks
    timeout: 20
    env: {CELERY: /usr/bin/celery, CELERY_BROKER_URL: "redis://192.0.2.1", QUEUES: celery}
    shell: |
      for queue in $QUEUES; do $CELERY control cancel_consumer "$queue" -d "celery@$(hostname)" || exit; done; sleep 1
      $CELERY inspect active_queues -d "celery@$(hostname)" | grep -q 'empty -' || { echo it still has a queue; exit 1; }
    undo: |
      until has=$($CELERY inspect active_queues -d "celery@$(hostname)"); do systemctl is-active celery || exit 0; sleep 1; done
      echo "$has" | grep -q 'empty -' || exit 0  # A worker that was restarted has its queues again.
      for queue in $QUEUES; do $CELERY control add_consumer "$queue" -d "celery@$(hostname)" || exit; done
  - name: finish or requeue the tasks
    signal: {unit: celery, send: TERM, then: QUIT, then_at_seconds_left: 15, then_in_drills: false}
