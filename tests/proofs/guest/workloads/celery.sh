worker="/usr/bin/celery --app celery_jobs worker --concurrency 8 --loglevel info"
shared queue '/usr/bin/redis-server --save "" --protected-mode no' Type=exec
spot celery "$worker" Restart=always
other other-celery "$worker"
define load "/usr/bin/python3 celery_jobs.py"
loop_stops celery
