"""The quickest script that an engineer would write: it reads each add-on, and compares nothing."""

import sys
from concurrent.futures import ThreadPoolExecutor

import boto3
from botocore.config import Config

# Of 24 to 100 threads, about this many are fastest.
THREADS = 50


def main(region: str, count: int) -> None:
    eks = boto3.client("eks", region_name=region, config=Config(max_pool_connections=THREADS))

    def addons_of(cluster: str) -> list[tuple[str, str]]:
        return [(cluster, name) for name in eks.list_addons(clusterName=cluster)["addons"]]

    def version_of(addon: tuple[str, str]) -> str:
        cluster, name = addon
        return str(eks.describe_addon(clusterName=cluster, addonName=name)["addon"]["addonVersion"])

    with ThreadPoolExecutor(THREADS) as pool:
        lists = pool.map(addons_of, (f"c{number}" for number in range(count)))
        versions = list(pool.map(version_of, (addon for addons in lists for addon in addons)))
    print(len(versions), "add-ons")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
