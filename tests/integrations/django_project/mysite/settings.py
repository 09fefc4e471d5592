import os

SECRET_KEY = "for tests"
ALLOWED_HOSTS = ["testserver"]
ROOT_URLCONF = "mysite.urls"
TIME_ZONE = "Asia/Tokyo"
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
INSTALLED_APPS = ["shop", "audit"]
LOGGING = {"version": 1}  # which disables the loggers that exist
DATABASES = {
    alias: {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": f"{alias}.sqlite3",
        "CONN_MAX_AGE": int(os.environ.get("CONN_MAX_AGE", 0)),
    }
    for alias in ("default", "archive")
}
