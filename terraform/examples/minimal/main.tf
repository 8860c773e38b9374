module "spot_events" {
  source = "../../modules/events"
}
