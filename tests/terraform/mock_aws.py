"""What the tests send to a moto server, and read back from it."""

import json

import boto3


class MockAws:
    def __init__(self, endpoint):
        self.endpoint = endpoint
        self.events, self.logs, self.sqs = map(self.client, ("events", "logs", "sqs"))

    def client(self, service, region="us-east-1"):
        return boto3.client(service, region_name=region, endpoint_url=self.endpoint)

    def launch(self, tags, count=1, **options):
        """Returns the instances' ids."""
        specification = [{"ResourceType": "instance", "Tags": [{"Key": key, "Value": tags[key]} for key in tags]}]
        kind = {"ImageId": "ami-12c6146b", "InstanceType": "c7g.large", "Placement": {"AvailabilityZone": "us-east-1c"}}
        answer = self.client("ec2").run_instances(
            **kind, **options, MinCount=count, MaxCount=count, TagSpecifications=specification
        )
        return [instance["InstanceId"] for instance in answer["Instances"]]

    def send(self, *events):
        """Unlike AWS, moto lets a caller use an aws.* source."""
        for event in events:
            entry = {"Source": event["source"], "DetailType": event["detail-type"], "Resources": event["resources"]}
            assert (
                self.events.put_events(Entries=[{**entry, "Detail": json.dumps(event["detail"])}])["FailedEntryCount"]
                == 0
            )

    def logged(self, group):
        return [json.loads(entry["message"]) for entry in self.logs.filter_log_events(logGroupName=group)["events"]]

    def received(self, url):
        """Empty a queue."""
        events = []
        while batch := self.sqs.receive_message(QueueUrl=url, MaxNumberOfMessages=10, WaitTimeSeconds=0).get(
            "Messages"
        ):
            for message in batch:
                events.append(json.loads(message["Body"]))
                self.sqs.delete_message(QueueUrl=url, ReceiptHandle=message["ReceiptHandle"])
        return events

    def forget_events(self):
        for url in self.sqs.list_queues()["QueueUrls"]:
            self.received(url)
        for group in (group["logGroupName"] for group in self.logs.describe_log_groups()["logGroups"]):
            for stream in self.logs.describe_log_streams(logGroupName=group)["logStreams"]:
                self.logs.delete_log_stream(logGroupName=group, logStreamName=stream["logStreamName"])
