# Replace this with the script that starts your app.
cat > /etc/systemd/system/web.service <<'END'
[Service]
DynamicUser=yes
RuntimeDirectory=web
ExecStart=/usr/bin/python3 -m http.server --directory /run/web 8080

[Install]
WantedBy=multi-user.target
END
systemctl enable --now web.service
