from django.urls import path

from reach.api import views

urlpatterns = [
    path("api/v1/invoke", views.InvokeView.as_view()),
    path("api/v1/invocations/<str:invocation_id>", views.InvocationView.as_view()),
    path("api/v1/invocations/<str:invocation_id>/confirm", views.ConfirmView.as_view()),
    path("api/v1/invocations/<str:invocation_id>/cancel", views.CancelView.as_view()),
]
