# The HAProxy recipe talks to the admin socket with socat.
packages: PACKAGES += socat
