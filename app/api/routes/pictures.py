from app.api.route import new_router

router = new_router("Pictures")
