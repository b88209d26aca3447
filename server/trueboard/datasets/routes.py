from fastapi import APIRouter

from trueboard.accounts.dependencies import TheActor, needs
from trueboard.api.dependencies import TheBackend, TheWindow
from trueboard.datasets import service
from trueboard.schemas import Page

router = APIRouter(prefix="/datasets", tags=["datasets"], dependencies=[needs("create")])


@router.get("")
def list_datasets(backend: TheBackend, actor: TheActor, window: TheWindow) -> Page[service.Dataset]:
    """The tables that you have made competitions from."""
    found = service.listing(backend, actor.owner_id)[window.after : window.after + window.limit + 1]
    return window.page(found, lambda _: window.after + window.limit)


@router.get("/{name}")
def get_dataset(backend: TheBackend, actor: TheActor, name: str) -> service.Dataset:
    """By its id, or by the slug of any competition that it served."""
    return service.find(backend, actor.owner_id, name)


@router.delete("/{name}", status_code=204)
def delete_dataset(backend: TheBackend, actor: TheActor, name: str) -> None:
    """Erase its labels, and delete its closed competitions. Which rows were published or probed is forgotten."""
    service.remove(backend, actor.owner_id, name)
