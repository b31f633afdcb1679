"""The `holdfast` command."""


def main() -> None:
    from holdfast.cli.app import app

    app(prog_name="holdfast")


if __name__ == "__main__":
    main()
