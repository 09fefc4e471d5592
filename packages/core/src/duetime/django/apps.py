"""What INSTALLED_APPS loads, so that a web process has the same jobs and hooks as a worker."""

from django.apps import AppConfig
from django.utils.module_loading import autodiscover_modules


class DuetimeConfig(AppConfig):  # type: ignore[misc]
    name = "duetime.django"
    label = "duetime"

    def ready(self) -> None:
        autodiscover_modules("jobs")
