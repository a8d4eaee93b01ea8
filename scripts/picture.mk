.PHONY: picture
picture: all
	scripts/install-packages picture
	$(PYTHON) scripts/picture.py docs/ibtop.png $(BUILD)/ibtop --demo
