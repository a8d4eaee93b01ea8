.PHONY: picture
picture: all
	scripts/install-packages picture
	$(PYTHON) scripts/picture.py --keys '/ bad-cable Enter' docs/ibtop.png \
		$(BUILD)/ibtop --demo -d 0.5
